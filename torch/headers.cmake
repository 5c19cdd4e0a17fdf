# The headers of libtorch that programs include besides <torch/torch.h> and <torch/types.h>.

set(libtorch_headers "")
macro(spoolgrad_list_headers folder)
  foreach(name ${ARGN})
    list(APPEND libtorch_headers "${folder}/${name}")
  endforeach()
endmacro()

spoolgrad_list_headers(ATen ATen Context CPUGeneratorImpl DimVector Dispatch Functions
  NativeFunctions Parallel Tensor TensorIndexing TensorOperators TensorOptions TensorUtils)
spoolgrad_list_headers(ATen/core ATen_fwd Formatting Generator List Reduction Tensor TensorBody
  grad_mode ivalue)
spoolgrad_list_headers(c10/core DefaultDtype Device DeviceType GradMode InferenceMode Layout
  MemoryFormat Scalar ScalarType ScalarTypeToTypeMeta Storage TensorImpl TensorOptions)
spoolgrad_list_headers(c10/macros Macros)
spoolgrad_list_headers(c10/cuda CUDACachingAllocator)
spoolgrad_list_headers(c10/util ArrayRef BFloat16 Exception Half Optional OptionalArrayRef
  SmallVector StringUtil accumulate complex irange typeid)
spoolgrad_list_headers(torch all arg autograd cuda data enum expanding_array fft mps nn optim
  ordered_dict script serialize special utils version xpu)
spoolgrad_list_headers(torch/csrc Export)
spoolgrad_list_headers(torch/csrc/autograd anomaly_mode autograd custom_function function grad_mode
  generated/variable_factories variable)
spoolgrad_list_headers(torch/data dataloader dataloader_options datasets example iterator samplers
  transforms worker_exception)
spoolgrad_list_headers(torch/data/datasets base map mnist shared stateful tensor)
spoolgrad_list_headers(torch/data/samplers base custom_batch_request distributed random sequential
  serialize stream)
spoolgrad_list_headers(torch/data/dataloader base stateful stateless)
spoolgrad_list_headers(torch/data/transforms base collate lambda stack tensor)
spoolgrad_list_headers(torch/nn cloneable functional init module modules options pimpl utils)
foreach(part functional modules options)
  spoolgrad_list_headers(torch/nn/${part} activation batchnorm conv distance dropout embedding fold
    instancenorm linear loss normalization padding pixelshuffle pooling upsampling)
endforeach()
foreach(part modules options)
  spoolgrad_list_headers(torch/nn/${part} rnn transformer transformercoder transformerlayer)
endforeach()
spoolgrad_list_headers(torch/nn functional/vision modules/common options/vision)
spoolgrad_list_headers(torch/nn/modules/container any any_value functional moduledict modulelist named_any
  parameterdict parameterlist sequential)
spoolgrad_list_headers(torch/nn/utils clip_grad convert_parameters rnn)
spoolgrad_list_headers(torch/optim adagrad adam adamw lbfgs optimizer rmsprop serialize sgd)
spoolgrad_list_headers(torch/optim/schedulers lr_scheduler reduce_on_plateau_scheduler step_lr)
spoolgrad_list_headers(torch/serialize archive input-archive output-archive tensor)

# Programs also name the headers of the folder torch by their full paths.
set(api_headers torch/torch torch/types ${libtorch_headers})
list(FILTER api_headers INCLUDE REGEX "^torch/")
list(FILTER api_headers EXCLUDE REGEX "^torch/csrc/")
spoolgrad_list_headers(torch/csrc/api/include ${api_headers})
