"""Video, plots, the HTML report and the live window."""
