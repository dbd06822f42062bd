"""The live view: a run to play with in the browser, on Bokeh's server."""
