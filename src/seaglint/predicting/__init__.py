"""From a model's answers for chips to the table and the explanations that `predict` writes."""
