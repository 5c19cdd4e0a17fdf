#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <string>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

nn::TransformerOptions tiny_transformer() {
  return nn::TransformerOptions(4, 2, 1, 2).dim_feedforward(3).dropout(0);
}

TEST(TransformerDecoder, NormFirstNormalisesEachBlocksInput) {
  const nn::TransformerDecoderLayer layer(
      nn::TransformerDecoderLayerOptions(4, 2).dropout(0).norm_first(true).layer_norm_eps(0.5));
  layer->norm2->bias.detach().fill_(1);
  layer->norm3->bias.detach().fill_(2);
  const Tensor tgt = randn({3, 2, 4}), memory = randn({5, 2, 4});
  const Tensor normed = layer_norm(tgt, {4}, {}, {}, 0.5);
  Tensor x = tgt + std::get<0>(layer->self_attn(normed, normed, normed));
  x = x + std::get<0>(layer->multihead_attn(layer->norm2(x), memory, memory));
  x = x + layer->linear2(layer->linear1(layer->norm3(x)).relu());
  EXPECT_TRUE(allclose(layer(tgt, memory), x, 1e-4, 1e-5));
}

TEST(Transformer, LayoutsAndCausalFlagsAgreeWithMasks) {
  manual_seed(0);
  const nn::Transformer net(tiny_transformer());
  manual_seed(0);
  const nn::Transformer batch_first(tiny_transformer().batch_first(true));
  const Tensor src = randn({3, 2, 4}), tgt = randn({3, 2, 4}), none;
  const Tensor mask = nn::TransformerImpl::generate_square_subsequent_mask(3);
  const auto expect_near = [](const Tensor& a, const Tensor& b) {
    EXPECT_TRUE(allclose(a, b, 1e-4, 1e-5));
  };
  expect_near(batch_first(src.transpose(0, 1), tgt.transpose(0, 1)), net(src, tgt).transpose(0, 1));
  expect_near(net(src.select(1, 1), tgt.select(1, 1)), net(src, tgt).select(1, 1));
  expect_near(net(src, tgt, none, none, none, none, none, none, true), net(src, tgt, mask));
  expect_near(net(src, tgt, none, none, none, none, none, none, false, true),
              net(src, tgt, none, mask));
  expect_near(net(src, tgt, none, none, none, none, none, none, false, false, true),
              net(src, tgt, none, none, mask));
  expect_near(nn::AnyModule(net).forward(src, tgt), net(src, tgt));
}

TEST(Transformer, HasPythonsNamesAndIsCloned) {
  const nn::Transformer net(tiny_transformer().activation([](const Tensor& x) { return x.sin(); }));
  for (const char* name : {"encoder.norm.bias", "decoder.layers.1.multihead_attn.out_proj.weight",
                           "decoder.layers.0.norm3.weight", "decoder.norm.weight"}) {
    EXPECT_TRUE(net->named_parameters().contains(name)) << name;
  }
  const nn::Transformer custom(
      tiny_transformer().custom_encoder(net->encoder).custom_decoder(net->decoder));
  const Tensor x = randn({3, 2, 4});
  for (const nn::Transformer& original : {net, custom}) {
    const Tensor expected = original(x, x).detach();
    const auto copy = original->clone();
    for (const Tensor& parameter : original->parameters()) parameter.detach().zero_();
    EXPECT_SAME_BITS(copy->as<nn::Transformer>()->forward(x, x).detach(), expected);
  }
}

TEST(Transformer, IsReplayed) {
  for (const Device device : test::devices()) {
    const nn::Transformer net(tiny_transformer());
    net->to(device);
    const auto step = [&](const Tensor& x) {
      return net(x, x, Tensor(), nn::TransformerImpl::generate_square_subsequent_mask(2, device));
    };
    const auto captured = capture_static(step);
    for (int i = 0; i < 6; ++i) {
      const Tensor x = randn({2, 1, 4}, device);
      EXPECT_SAME_BITS(captured(x), step(x).detach());
    }
    EXPECT_GT(captured.replays(), 0);
  }
}

TEST(Transformer, BadInputIsExplained) {
  const nn::Transformer net(tiny_transformer());
  const Tensor x = ones({3, 2, 4});
  EXPECT_ERROR(net(x, ones({3, 1, 4})), "Transformer", "one batch size");
  EXPECT_ERROR(net(x, ones({3, 2, 5})), "d_model = 4");
  EXPECT_ERROR(net(x, ones({3, 4})), "must both be");
  EXPECT_ERROR(net(x, x, Tensor(), Tensor(), ones({2, 2})), "decoder.layers.0.multihead_attn");
  EXPECT_ERROR(nn::TransformerImpl::generate_square_subsequent_mask(-1), "subsequent_mask", "-1");
  EXPECT_ERROR(nn::Transformer(tiny_transformer().num_decoder_layers(-1)), "num_layers is -1");
  net->options.activation(kGELU);
  EXPECT_ERROR(net(x, x), "option activation", "constructor");
}

}  // namespace
}  // namespace spoolgrad
