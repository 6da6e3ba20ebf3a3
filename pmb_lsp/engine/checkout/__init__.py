"""One checkout: the request that is made from it, and where each anchor's code is in it."""
