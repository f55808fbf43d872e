"""The HTML report: `pictures` draws one asset, and `page` puts a run together."""
