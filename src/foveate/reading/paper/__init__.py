"""The method and the analyses of Barz, Bhatti and Sonntag (2021)."""
