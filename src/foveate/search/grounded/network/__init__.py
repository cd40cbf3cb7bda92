"""The detector's network: OWL-ViT, slimmed, on ONNX Runtime or PyTorch."""
