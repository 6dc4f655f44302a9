"""The neural stage: from features to musical estimates."""
