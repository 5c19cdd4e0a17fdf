// Part of class Tensor: gradients and history.

/// Whether operations on this tensor are recorded on the tape.
bool requires_grad() const {
  return defined() && (impl_->is_stale_view() ? impl_->base->entry : impl_->entry);
}
Tensor& requires_grad_(bool required = true) const;
const Tensor& set_requires_grad(bool required) const { return requires_grad_(required); }

/// Whether no recorded operation made this tensor. Backward fills the .grad() of leaves.
bool is_leaf() const { return impl("is_leaf").is_stale_view() ? !requires_grad() : impl_->leaf; }
/// The tape entry that made this tensor; null for a leaf.
detail::Ref<autograd::Node> grad_fn() const;
/// Which of its entry's outputs this tensor is.
int64_t output_nr() const;

/// Adds the gradient of this tensor to the .grad() of every leaf behind it, or of `inputs` alone.
void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = std::nullopt,
              bool create_graph = false, std::optional<TensorList> inputs = std::nullopt) const;
/// The gradient accumulated so far; undefined before the first.
const Tensor& grad() const;
Tensor& mutable_grad() const;
/// Makes backward fill this tensor's .grad() although it is no leaf.
void retain_grad() const;
bool retains_grad() const;

/// Calls `hook` with this tensor's gradient in each backward pass. A hook that returns a defined
/// tensor replaces the gradient. Returns a number for remove_hook.
template <class Hook>
unsigned register_hook(Hook hook) const {
  if constexpr (std::is_void_v<std::invoke_result_t<Hook&, Tensor>>) {
    return add_hook([hook](const Tensor& gradient) mutable { return hook(gradient), Tensor(); });
  } else {
    return add_hook(std::move(hook));
  }
}
void remove_hook(unsigned number) const;

/// The same elements with no history.
Tensor detach() const;
Tensor data() const { return detach(); }
Tensor tensor_data() const { return detach(); }
Tensor variable_data() const { return detach(); }
Tensor& detach_() const;
/// Makes this tensor, and every handle to it, show the elements of `source`. Nothing is recorded.
void set_data(const Tensor& source) const;

private:
unsigned add_hook(std::function<Tensor(const Tensor&)> hook) const;

public:
