"""Networks as ONNX graphs, which run in int8 on any CPU, and without torch."""
