"""Looking inside a model: its facts, its embedding, and the HTML report."""
