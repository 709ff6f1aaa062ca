"""Runs and reads ONNX models."""
