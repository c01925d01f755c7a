"""Tables, plots and the HTML report. They only arrange what has been measured."""
