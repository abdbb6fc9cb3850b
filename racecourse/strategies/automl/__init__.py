"""AutoML tools and the optimal tree: strategies that search for as long as a budget lets them."""
