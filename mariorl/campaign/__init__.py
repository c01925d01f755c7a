"""Many runs as jobs on Dask."""
