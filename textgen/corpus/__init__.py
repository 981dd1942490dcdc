"""Files to clean text: sources, Gutenberg, speakers, tables, the held-out split."""
