"""How each product keeps its rows, and how to take them out. One module a product."""
