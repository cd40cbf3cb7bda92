"""A saved web page or a PDF -> a layout."""
