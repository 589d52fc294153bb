"""Files: outputs with their stamps, progress, and the formats that prova reads and writes."""
