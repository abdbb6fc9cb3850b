"""Users' own models: finding, checking, fingerprinting and shipping them."""
