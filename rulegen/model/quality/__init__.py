"""Where a model's rules came from, how good they are, and how exact their arithmetic is."""
