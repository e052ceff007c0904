"""The gateway's web page and its JSON API. The page itself is in static/."""
