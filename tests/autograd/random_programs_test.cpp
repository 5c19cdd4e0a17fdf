#include <functional>
#include <random>
#include <string>

#include "core/src/layout.h"
#include "tests/autograd/leaf.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {
namespace {

// Runs a random program of views, writes and operations twice over: as it is, and as a twin that
// never writes. In the twin, memory is a flat tensor that a write replaces with a new one, and a
// view is a list of positions in it.
class Program {
 public:
  explicit Program(unsigned seed) : random_(seed) {
    manual_seed(seed);
    for (int i = 0; i < 2; ++i) {
      leaves_.push_back(random_leaf({3, 4}));
      twin_leaves_.push_back(leaves_.back().detach().clone().requires_grad_());
      add_memory(leaves_.back(), twin_leaves_.back(), true);
    }
    add_memory(leaves_[0] * 1, twin_leaves_[0] * 1);
    add_memory(ones({4, 3}, kFloat64), ones({4, 3}, kFloat64));
  }

  void run_and_compare() {
    for (int64_t steps = 6 + below(20); steps > 0; --steps) {
      const int64_t kind = below(10);
      kind < 4 ? make_view() : kind < 6 ? compute() : write();
    }
    Tensor loss = zeros({}, kFloat64);
    Tensor twin_loss = loss;
    for (const Variable& variable : variables_) {
      ASSERT_TRUE(is_close(variable.real, read(variable)));
      // A view that is left out has no gradient but what the views of it get.
      if (&variable >= &variables_[2] && below(2) == 0) continue;
      const Tensor weights = randn(variable.real.sizes(), kFloat64);
      loss = loss + (variable.real * weights).sin().sum();
      twin_loss = twin_loss + (read(variable) * weights).sin().sum();
    }
    // Then the same for the gradient of the gradients' squares.
    for (const bool create_graph : {true, false}) {
      const auto got = autograd::grad({loss}, leaves_, {}, true, create_graph);
      const auto want = autograd::grad({twin_loss}, twin_leaves_, {}, true, create_graph);
      ASSERT_TRUE(is_close(cat(got), cat(want)));
      loss = cat(got).square().sum();
      twin_loss = cat(want).square().sum();
    }
  }

  // What PyTorch would refuse in this program, as words of our message for it.
  std::vector<std::string> faults;
  int writes = 0;

 private:
  struct Memory {
    Tensor twin;
    bool is_leaf = false;
    bool is_saved = false;  // by PyTorch's rule for some derivative
  };
  struct Variable {
    Tensor real;
    size_t memory;
    Tensor positions;
  };
  using Unary = std::function<Tensor(const Tensor&)>;

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  Variable pick() { return variables_[below(std::ssize(variables_))]; }

  void add_memory(const Tensor& real, const Tensor& twin, bool is_leaf = false) {
    memories_.push_back({twin.flatten(), is_leaf});
    variables_.push_back({real, memories_.size() - 1, arange(real.numel()).view(real.sizes())});
  }

  Tensor read(const Variable& variable) const {
    const Tensor& twin = memories_[variable.memory].twin;
    return twin.index_select(0, variable.positions.flatten()).view(variable.positions.sizes());
  }

  Unary random_view(const Tensor& x) {
    if (x.dim() == 0) return [](const Tensor& t) { return t.unsqueeze(0); };
    const int64_t dim = below(x.dim());
    const int64_t at = below(x.size(dim));
    const int64_t step = 1 + below(2);
    switch (below(10)) {
      case 0:
        return [=](const Tensor& t) { return t.select(dim, at); };
      case 1:
        return [=](const Tensor& t) { return t.transpose(dim, -1); };
      case 2:
        return [=](const Tensor& t) { return t.unbind(dim)[at]; };
      case 3:
        return [=](const Tensor& t) { return t.split(step, dim)[at / step]; };
      case 4:
        return [=](const Tensor& t) { return t.unfold(dim, at + 1, step); };
      case 5:
        return [=](const Tensor& t) { return t.dim() > 1 ? t.diagonal() : t.view({-1, 1}); };
      case 6:
        return [=](const Tensor& t) { return t.narrow(dim, at, 1).expand_as(t); };
      case 7:
        return [=](const Tensor& t) { return t.unsqueeze(dim).movedim(0, -1); };
      default:
        return [=](const Tensor& t) { return t.slice(dim, at, nullopt, step); };
    }
  }

  void make_view() {
    const Variable source = pick();
    const Unary view = random_view(source.real);
    variables_.push_back({view(source.real), source.memory, view(source.positions)});
  }

  // A variable that broadcasts to the shape of `x`; at worst, `x` itself.
  Variable partner_of(const Variable& x) {
    for (int tries = 0; tries < 8; ++tries) {
      Variable other = pick();
      if (detail::broadcasts_to(other.real.sizes(), x.real.sizes())) return other;
    }
    return x;
  }

  void compute() {
    const Variable a = pick();
    const Variable b = partner_of(a);
    switch (below(a.real.dim() > 0 ? 5 : 4)) {
      case 4: {
        const Tensor rows = randint(a.real.size(0), {2}, kInt64);
        return add_memory(a.real.index_select(0, rows), read(a).index_select(0, rows));
      }
      case 0:
        return add_memory(a.real - b.real * 0.5, read(a) - read(b) * 0.5);
      case 1:
        return add_memory(a.real.clone(), read(a));
      case 2:
        memories_[a.memory].is_saved = memories_[b.memory].is_saved = true;
        return add_memory(a.real * b.real, read(a) * read(b));
      default:
        add_memory(a.real.tanh(), read(a).tanh());
        memories_.back().is_saved = true;
    }
  }

  std::string fault_in_writing(const Variable& target) const {
    const Tensor sorted = std::get<0>(target.positions.flatten().sort());
    if ((sorted.slice(0, 1) == sorted.slice(0, 0, -1)).any().item<bool>()) return "share memory";
    if (memories_[target.memory].is_leaf) return "leaf";
    return memories_[target.memory].is_saved ? "has since overwritten" : "";
  }

  void write() {
    // Most writes keep to the rules, and a few do not look.
    const bool careful = below(30) != 0;
    Variable x = pick();
    for (int tries = 0; careful && !fault_in_writing(x).empty(); ++tries) {
      if (tries == 10) return compute();
      x = pick();
    }
    if (const std::string fault = fault_in_writing(x); !fault.empty()) faults.push_back(fault);
    const Tensor value = write_to(x, partner_of(x));
    Tensor& twin = memories_[x.memory].twin;
    twin = twin.scatter(0, x.positions.flatten(), value.expand_as(x.real).flatten());
    ++writes;
  }

  // Writes to the real tensor, and returns the twin's value for it.
  Tensor write_to(const Variable& x, const Variable& y) {
    const Tensor a = read(x);
    const Tensor b = read(y);
    const Tensor mask = rand(a.sizes()) < 0.5;
    switch (below(a.dim() > 0 ? 10 : 8)) {
      case 0:
        return x.real.copy_(y.real), b;
      case 1:
        return x.real.add_(y.real, 2), a + 2 * b;
      case 2:
        return x.real.fill_(0.5), full_like(a, 0.5);
      case 3:
        return x.real.sin_(), a.sin();
      case 4:
        return x.real.masked_fill_(mask, 0), where(mask, 0, a);
      case 5:
        return x.real.index_put_({mask}, y.real.sum()), where(mask, b.sum(), a);
      case 6:
        memories_[y.memory].is_saved = true;
        return x.real.mul_(y.real), a * b;
      case 7:
        memories_[x.memory].is_saved = true;
        return x.real.sigmoid_(), a.sigmoid();
      case 8: {
        const Tensor order = randperm(a.size(0));
        x.real.index_put_({order}, y.real.expand_as(a));
        return b.expand_as(a).index_select(0, order.argsort());
      }
      default: {
        const Tensor rows = randint(a.size(0), {a.size(0)}, kInt64);
        x.real.index_add_(0, rows, y.real.expand_as(a));
        return a.index_add(0, rows, b.expand_as(a));
      }
    }
  }

  std::mt19937 random_;
  std::vector<Tensor> leaves_, twin_leaves_;
  std::vector<Memory> memories_;
  std::vector<Variable> variables_;
};

TEST(RandomPrograms, MatchTheirWriteFreeTwins) {
  constexpr int kPrograms = 2000;
  int ran = 0;
  int writes = 0;
  for (int seed = 0; seed < kPrograms; ++seed) {
    SCOPED_TRACE(str("seed ", seed));
    Program program(seed);
    try {
      ASSERT_NO_FATAL_FAILURE(program.run_and_compare());
      ++ran;
      writes += program.writes;
    } catch (const Error& error) {
      const auto explains = [&](const std::string& fault) {
        return error.msg().find(fault) != std::string::npos;
      };
      ASSERT_TRUE(std::any_of(program.faults.begin(), program.faults.end(), explains))
          << error.what();
    }
  }
  RecordProperty("ran", ran);
  RecordProperty("writes", writes);
  EXPECT_GE(ran, kPrograms * 9 / 10);
  EXPECT_LT(ran, kPrograms) << "no program tried a forbidden write";
  EXPECT_GT(writes, 2 * kPrograms);
}

}  // namespace
}  // namespace spoolgrad::test
