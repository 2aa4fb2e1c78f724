"""Rewrites a transformer's linear layers to run in 8-bit integers, with no calibration data.

Each token is scaled by its own largest value at run time, so every machine derives the same model from the weights.
"""

from typing import Any

import numpy as np
import openvino.opset13 as op
from scipy.linalg import hadamard

_BLOCK = 16
# Without VNNI the processor adds two 8 by 8 bit products in 16 bits, which 7-bit weights cannot overflow.
_LARGEST_WEIGHT = 63


def quantize(model: Any) -> Any:
    signs = np.random.default_rng(0).choice([-1, 1], (_BLOCK, 1))
    rotation = (hadamard(_BLOCK) * signs / _BLOCK**0.5).astype(np.float32)
    inputs: dict[tuple[int, int], tuple[Any, Any]] = {}
    for node in filter(_is_linear_over_tokens, model.get_ordered_ops()):
        source, weights = node.input_value(0), node.input_value(1).get_node().get_data()
        if (key := (source.get_node().get_instance_id(), source.get_index())) not in inputs:
            inputs[key] = _quantized_tokens(source, rotation)
        tokens, token_scales = inputs[key]
        weights = (weights.reshape(-1, _BLOCK) @ rotation).reshape(*weights.shape, 1, 1)
        scales = np.abs(weights).max(1, keepdims=True).clip(1e-12) / _LARGEST_WEIGHT
        kernel = op.multiply(op.convert(op.constant(np.round(weights / scales).astype(np.int8)), "f32"), scales)
        # As a 1 by 1 convolution, because OpenVINO's int8 matrix product is no faster than float on AVX2.
        product = op.transpose(op.convolution(tokens, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), [0, 2, 3, 1])
        result = op.multiply(op.reshape(product, list(node.get_output_shape(0)), False), token_scales)
        _replace(node, result)
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Gelu" and node.get_attributes()["approximation_mode"] == "TANH":
            _replace(node, _gelu(node.input_value(0)))
    model.validate_nodes_and_infer_types()
    return model


def _replace(old: Any, new: Any) -> None:
    for target in old.output(0).get_target_inputs():
        target.replace_source_output(new.output(0))


def _gelu(x: Any) -> Any:
    """The same function through a sigmoid, which OpenVINO computes several times faster than a tanh."""
    slope = 2 * np.sqrt(2 / np.pi)
    inner = op.add(op.multiply(op.multiply(x, x), np.float32(slope * 0.044715)), np.float32(slope))
    return op.multiply(x, op.sigmoid(op.multiply(x, inner)))


def _is_linear_over_tokens(node: Any) -> bool:
    if node.get_type_name() != "MatMul" or node.input_value(1).get_node().get_type_name() != "Constant":
        return False
    shape = node.get_input_partial_shape(0)
    fits = shape.is_static and len(shape) == 3 and shape.to_shape()[1] > 1 and shape.to_shape()[2] % _BLOCK == 0
    return bool(fits and node.get_attributes()["transpose_b"])


def _quantized_tokens(source: Any, rotation: np.ndarray) -> tuple[Any, Any]:
    batch, count, width = source.get_shape()
    # A few channels are far larger than the rest. Rotating spreads them out, and the weights rotate back.
    turned = op.matmul(op.reshape(source, [-1, _BLOCK], False), op.constant(rotation), False, False)
    turned = op.reshape(turned, [batch, count, width], False)
    scales = op.maximum(op.reduce_max(op.absolute(turned), [-1], True), np.float32(1e-12))
    tokens = op.transpose(op.reshape(op.divide(turned, scales), [batch, 1, count, width], False), [0, 3, 1, 2])
    low, high = op.constant(np.float32(-128 / 127)), op.constant(np.float32(1))
    return op.fake_quantize(tokens, low, high, low, high, 256), scales
