# The headers of libtorch that programs include besides <torch/torch.h> and <torch/types.h>.

set(libtorch_headers "")
macro(spoolgrad_list_headers folder)
  foreach(name ${ARGN})
    list(APPEND libtorch_headers "${folder}/${name}")
  endforeach()
endmacro()

spoolgrad_list_headers(ATen ATen Functions Parallel Tensor TensorIndexing core/Tensor core/grad_mode)
spoolgrad_list_headers(c10/core Device DeviceType InferenceMode ScalarType TensorOptions)
spoolgrad_list_headers(c10/util ArrayRef Exception Optional irange)
spoolgrad_list_headers(torch all arg autograd cuda data enum expanding_array nn optim ordered_dict
  script serialize utils version)
spoolgrad_list_headers(torch/csrc/api/include/torch all torch types)
spoolgrad_list_headers(torch/csrc/autograd autograd custom_function variable)
spoolgrad_list_headers(torch/data dataloader dataloader_options datasets example iterator samplers
  transforms)
spoolgrad_list_headers(torch/data/datasets base map mnist tensor)
spoolgrad_list_headers(torch/data/samplers base random sequential)
spoolgrad_list_headers(torch/data/transforms base collate lambda stack tensor)
spoolgrad_list_headers(torch/nn cloneable functional init module modules options pimpl utils)
foreach(part functional modules options)
  spoolgrad_list_headers(torch/nn/${part} activation batchnorm conv dropout embedding instancenorm
    linear loss normalization padding pixelshuffle pooling upsampling)
endforeach()
foreach(part modules options)
  spoolgrad_list_headers(torch/nn/${part} rnn transformercoder transformerlayer)
endforeach()
spoolgrad_list_headers(torch/nn/modules/container any functional moduledict modulelist sequential)
spoolgrad_list_headers(torch/nn/utils clip_grad convert_parameters rnn)
spoolgrad_list_headers(torch/optim adagrad adam adamw optimizer rmsprop sgd)
spoolgrad_list_headers(torch/optim/schedulers lr_scheduler reduce_on_plateau_scheduler step_lr)
spoolgrad_list_headers(torch/serialize archive input-archive output-archive)
