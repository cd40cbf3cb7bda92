"""The local web app: requests in, the library's functions, JSON out. The pages are in static/."""
