"""Writing an ONNX graph from torch's modules, one clip at a time and with the channels last.

Tracing with torch.onnx would leave out the feature extractors, which are NumPy, and could not give each frame a scale
of its own in int8.
"""

from collections.abc import Sequence
from functools import partialmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from prova.runtime import open_session

OPSETS = {"": 20, "com.microsoft": 1}
FUSED = ("MultiHeadAttention", "MatMulIntegerToFloat")  # ONNX Runtime's own operators


class Value:
    """A tensor in a graph. Most are [1, frames, channels]."""

    def __init__(self, graph: "Graph", name: str):
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        """Apply an ONNX operator to this and other values or constants."""
        return self.graph.op(kind, self, *others, **attributes)

    __add__, __sub__ = partialmethod(op, "Add"), partialmethod(op, "Sub")
    __mul__, __truediv__ = partialmethod(op, "Mul"), partialmethod(op, "Div")
    __matmul__ = partialmethod(op, "MatMul")

    def frames(self) -> "Value":
        """Count the frames."""
        return self.op("Shape").op("Gather", 1)

    def mean(self) -> "Value":
        """Average over the frames."""
        return self.op("ReduceMean", [1])

    def padded(self, before: int, after: int, value: float = 0.0, mode: str = "constant") -> "Value":
        return self.op("Pad", [0, before, 0, 0, after, 0], value, mode=mode)

    def windows(self, size: int, stride: int) -> "Value":
        """Set each window's frames side by side, as one frame."""
        starts = self.graph.op("Range", 0, self.frames() - (size - 1), stride)
        return self.op("Gather", starts.op("Unsqueeze", [1]) + np.arange(size), axis=1).op("Reshape", [0, 0, -1])

    def norm(self, norm: nn.LayerNorm) -> "Value":
        return self.op("LayerNormalization", norm.weight, norm.bias, epsilon=norm.eps)

    def gelu(self) -> "Value":
        return self.op("Gelu")

    def swish(self) -> "Value":
        return self * self.op("Sigmoid")

    def conv(self, conv: nn.Conv1d, padding: tuple[int, int] | None = None) -> "Value":
        """Convolve in fp32. ONNX Runtime's fast kernels are those for two dimensions."""
        before, after = padding or (conv.padding[0], conv.padding[0])
        image = self.op("Unsqueeze", [1]).op("Transpose", perm=[0, 3, 1, 2])
        options = {"pads": [0, before, 0, after], "strides": [1, *conv.stride], "group": conv.groups}
        image = image.op("Conv", conv.weight[:, :, None], conv.bias, **options)
        return image.op("Transpose", perm=[0, 2, 3, 1]).op("Squeeze", [1])

    def linear(self, layer: nn.Linear | nn.Conv1d, exact: bool = False) -> "Value":
        """Apply a linear layer, or a convolution to its `windows`. Unless `exact`, an int8 graph does it in int8."""
        weight = flat_weight(layer)
        if not exact:
            self.graph.quantisable.append(self)
        product = self._times_in_int8(weight) if self.graph.int8 and not exact else self @ weight.T
        return product if layer.bias is None else product + layer.bias

    def _times_in_int8(self, weight: Tensor) -> "Value":
        """Multiply with a scale for each frame and each output, so that one large value spoils no others."""
        inputs, zero = self, np.uint8(128)
        if self.graph.peaks:  # as in SmoothQuant, the weights take half the range of the channels that run large
            sizes = torch.stack([weight.norm(dim=0).cpu(), torch.from_numpy(self.graph.peaks.pop(0)).flatten()])
            norms, peaks = sizes.maximum(0.01 * sizes.mean(dim=1, keepdim=True) + 1e-12)
            inputs, weight = self * (norms / peaks).sqrt(), weight.cpu() / (norms / peaks).sqrt()
        steps = inputs.op("ReduceMax", [2]).op("Max", inputs.op("ReduceMin", [2]).op("Neg"), 1e-12) / 127.0
        zeros = self.graph.op("Expand", zero, self.op("Shape", start=1, end=2))
        quantised = inputs.op("QuantizeLinear", steps.op("Reshape", [-1]), zeros, axis=1)
        # AVX2 adds neighbouring products in 16 bits, which hold 255 times 128. So two weights may add up to 128.
        limits = torch.maximum(weight.abs().amax(dim=1), (weight[:, :-1:2] + weight[:, 1::2]).abs().amax(dim=1))
        scales = limits.clamp(min=1e-12) / 127
        numbers = (weight / scales[:, None]).round_().to(torch.int8).T
        return quantised.op("MatMulIntegerToFloat", numbers, 1.0, scales, zero) * steps


def flat_weight(layer: nn.Linear | nn.Conv1d) -> Tensor:
    """Return a layer's weights as [outputs, inputs], with a convolution's in the order of `Value.windows`."""
    return layer.weight.detach().float().movedim(1, -1).flatten(1)


class Graph:
    """A graph whose input is a clip's `samples`, as [1, samples, 1]."""

    def __init__(self, int8: bool, peaks: Sequence[np.ndarray] = ()):
        """Start a graph. In int8 it is more exact with the `peaks` that `input_peaks` gave on some speech."""
        self.int8, self.peaks, self.samples = int8, list(peaks), Value(self, "samples")
        self.quantisable: list[Value] = []  # the inputs of the products that may be in int8
        given = helper.make_tensor_value_info("samples", TensorProto.FLOAT, [1, "samples", 1])
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        self.model = helper.make_model(helper.make_graph([], "prova", [given], []), opset_imports=opsets, ir_version=9)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        names = ["" if one is None else (one if isinstance(one, Value) else self.constant(one)).name for one in inputs]
        name, domain = f"{kind}{len(self.model.graph.node)}", "com.microsoft" if kind in FUSED else None
        self.model.graph.node.append(helper.make_node(kind, names, [name], domain=domain, **attributes))
        return Value(self, name)

    def constant(self, values: Any) -> Value:
        """Add numbers, an array or a tensor. All floats become fp32."""
        if isinstance(values, Tensor):
            values = (values.float() if values.is_floating_point() else values).detach().cpu().contiguous()
        array, name = np.asarray(values), f"constant{len(self.model.graph.initializer)}"
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self.model.graph.initializer.add().CopyFrom(numpy_helper.from_array(array, name))
        return Value(self, name)

    def input_peaks(self) -> list[Value]:
        """Add the largest magnitude in each channel of each input that may be quantised."""
        return [value.op("Abs").op("ReduceMax", [1]) for value in self.quantisable]

    def save(self, outputs: Sequence[Value], file: Path) -> None:
        """Write the graph, and beside it the weights, as FILE.data. This empties the graph."""
        file.with_name(f"{file.name}.data").unlink(missing_ok=True)  # onnx would append to it
        self.model.graph.output.extend(helper.make_tensor_value_info(v.name, TensorProto.FLOAT, None) for v in outputs)
        onnx.save(self.model, file, save_as_external_data=True, location=f"{file.name}.data")

    def session(self, outputs: Sequence[Value]) -> Any:
        """Load the graph into ONNX Runtime. This empties the graph."""
        with TemporaryDirectory() as folder:
            self.save(outputs, file := Path(folder, "network.onnx"))
            return open_session(file)
