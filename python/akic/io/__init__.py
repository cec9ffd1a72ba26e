"""Images, data sets, the vector store and model files."""
