"""The gateway daemon, with its store, administration, integrations and web page."""
