"""ONNX Runtime on one thread, with the batch size fixed so that it can plan its memory."""

import onnxruntime

from wideep.timing import Locate


def session_of(graph: bytes, scans: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_free_dimension_override_by_name("n", scans)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def locate_with(session: onnxruntime.InferenceSession) -> Locate:
    return lambda rss_dbm: session.run(["xy"], {"rss": rss_dbm})
