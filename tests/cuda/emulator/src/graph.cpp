#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "tests/cuda/emulator/src/memory.h"
#include "tests/cuda/emulator/src/stream.h"

// Stream capture. A graph is its nodes in the order of their capture, which respects every edge.

using namespace cuda_emulator::detail;

struct CUgraph_st {
  int device;
  std::shared_ptr<const std::vector<Work>> nodes;
};
struct CUgraphExec_st {
  CUgraph_st graph;
};

namespace {

thread_local cudaStreamCaptureMode mode_of_thread = cudaStreamCaptureModeGlobal;

bool is_joined(Capture& capture) {
  Progress& at_origin = capture.progress[capture.origin];
  for (auto& [stream, progress] : capture.progress) {
    if (at_origin[stream] < progress[stream]) return false;
  }
  return true;
}

}  // namespace

cudaError_t cuda_emulator::detail::check_unsafe_call() {
  if (mode_of_thread == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  for (const CUstream_st& stream : the<Streams>()) {
    Capture* capture = stream.capture.get();
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    const bool both_global = capture->mode == cudaStreamCaptureModeGlobal &&
                             mode_of_thread == cudaStreamCaptureModeGlobal;
    if (both_global || capture->thread == std::this_thread::get_id()) {
      return capture->spoil(cudaErrorStreamCaptureUnsupported);
    }
  }
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api_call([&] {
    std::swap(*mode, mode_of_thread);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return api_call([&] {
    if (stream == nullptr) return cudaErrorStreamCaptureUnsupported;
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (stream->capture) return cudaErrorIllegalState;
    stream->capture = std::make_shared<Capture>(Capture{stream, mode});
    stream->capture->progress[stream] = {};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return api_call([&] {
    *graph = nullptr;
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    const std::shared_ptr<Capture> capture = stream->capture;
    if (!capture) return cudaErrorIllegalState;
    if (capture->origin != stream) return capture->spoil(cudaErrorStreamCaptureUnmatched);
    if (capture->mode != cudaStreamCaptureModeRelaxed &&
        capture->thread != std::this_thread::get_id()) {
      return capture->spoil(cudaErrorStreamCaptureWrongThread);
    }
    capture->ended = true;
    for (const auto& [member, progress] : capture->progress) member->capture = nullptr;
    if (capture->spoiled) return cudaErrorStreamCaptureInvalidated;
    if (!is_joined(*capture)) return cudaErrorStreamCaptureUnjoined;
    *graph = new CUgraph_st{stream->device,
                            std::make_shared<std::vector<Work>>(std::move(capture->nodes))};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return api_call([&] {
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    *status = !stream->capture           ? cudaStreamCaptureStatusNone
              : stream->capture->spoiled ? cudaStreamCaptureStatusInvalidated
                                         : cudaStreamCaptureStatusActive;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return api_call([&] {
    if (graph == nullptr || nodes != nullptr) return cudaErrorInvalidValue;
    *count = graph->nodes->size();
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api_call([&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    delete graph;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return api_call([&] {
    if (graph == nullptr || flags != 0) return cudaErrorInvalidValue;
    *executable = new CUgraphExec_st{*graph};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* details) {
  return api_call([&] {
    if (executable == nullptr || graph == nullptr || details == nullptr)
      return cudaErrorInvalidValue;
    if (graph->nodes->size() != executable->graph.nodes->size())
      return cudaErrorGraphExecUpdateFailure;
    executable->graph = *graph;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return api_call([&] {
    if (executable == nullptr) return cudaErrorInvalidValue;
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (stream->capture) return stream->capture->spoil(cudaErrorStreamCaptureUnsupported);
    ++the<cuda_emulator::Counts>().graphs_launched;
    return enqueue(stream, [graph = executable->graph] {
      const DeviceAccess access(graph.device);
      for (const Work& node : *graph.nodes) node();
    });
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return api_call([&] {
    if (executable == nullptr) return cudaErrorInvalidValue;
    delete executable;
    return cudaSuccess;
  });
}
