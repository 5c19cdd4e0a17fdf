// Says how alike sentences are in meaning, with a BERT model that was trained in Python. BERT is
// our own TransformerEncoder after three embeddings; only the names of its weights differ.

#include <spoolgrad/spoolgrad.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "common/files.h"
#include "settings.h"
#include "wordpiece.h"

using namespace spoolgrad;
using examples::Settings;

namespace {

constexpr const char* kHowToGetTheModel = R"(To get the model (90 MB):
  pip install huggingface_hub
  hf download sentence-transformers/all-MiniLM-L6-v2 --local-dir minilm \
    config.json model.safetensors sentence_bert_config.json tokenizer_config.json vocab.txt
Then:
  sentence_encoder minilm "A man is eating." "Somebody has a meal." "The sky is blue.")";

struct Bert : nn::Module {
  explicit Bert(const Settings& config) {
    const int64_t width = config.size("hidden_size");
    const double eps = config.number("layer_norm_eps");
    const auto embedding = [&](const char* name, const char* rows) {
      return register_module(name, nn::Embedding(config.size(rows), width));
    };
    words = embedding("word_embeddings", "vocab_size");
    positions = embedding("position_embeddings", "max_position_embeddings");
    types = embedding("token_type_embeddings", "type_vocab_size");
    norm = register_module("norm", nn::LayerNorm(nn::LayerNormOptions({width}).eps(eps)));

    const auto layer = nn::TransformerEncoderLayerOptions(width, config.size("num_attention_heads"))
                           .dim_feedforward(config.size("intermediate_size"))
                           .activation(kGELU)
                           .layer_norm_eps(eps)
                           .batch_first(true);
    const nn::TransformerEncoderOptions stack(layer, config.size("num_hidden_layers"));
    encoder = register_module("encoder", nn::TransformerEncoder(stack));
  }

  /// From a sentence's tokens to one vector of length 1: the mean of the tokens' own vectors.
  Tensor forward(const Tensor& tokens) {
    const Tensor places = positions->weight.narrow(0, 0, tokens.size(0));
    const Tensor input = norm(words(tokens) + types->weight[0] + places);
    const Tensor mean = encoder(input.unsqueeze(0))[0].mean(0);
    return mean / mean.norm();
  }

  nn::Embedding words = nullptr, positions = nullptr, types = nullptr;
  nn::LayerNorm norm = nullptr;
  nn::TransformerEncoder encoder = nullptr;
};

/// From the names of Hugging Face's BertModel to ours.
nn::StateDict renamed(const nn::StateDict& theirs, int64_t layers) {
  nn::StateDict ours;
  for (const std::string kind : {"word", "position", "token_type"}) {
    const std::string name = kind + "_embeddings.weight";
    ours.insert(name, theirs["embeddings." + name]);
  }
  for (const std::string part : {"weight", "bias"}) {
    ours.insert("norm." + part, theirs["embeddings.LayerNorm." + part]);
    for (int64_t i = 0; i < layers; ++i) {
      const auto take = [&](const char* name) {
        return theirs[str("encoder.layer.", i, ".", name, ".", part)];
      };
      const auto put = [&](const char* name, const Tensor& weights) {
        ours.insert(str("encoder.layers.", i, ".", name, part), weights);
      };
      put("self_attn.in_proj_", cat({take("attention.self.query"), take("attention.self.key"),
                                     take("attention.self.value")}));
      put("self_attn.out_proj.", take("attention.output.dense"));
      put("norm1.", take("attention.output.LayerNorm"));
      put("linear1.", take("intermediate.dense"));
      put("linear2.", take("output.dense"));
      put("norm2.", take("output.LayerNorm"));
    }
  }
  return ours;
}

/// The most tokens of a sentence that the model is to see.
int64_t longest_sentence(const std::string& folder, const Settings& config) {
  const Settings limits(folder + "/sentence_bert_config.json", /*is_needed=*/false);
  const int64_t places = config.size("max_position_embeddings");
  return limits.has("max_seq_length") ? std::min(limits.size("max_seq_length"), places) : places;
}

/// A row for each sentence.
Tensor embed(const std::string& folder, const std::vector<std::string>& sentences, Device device,
             bool shows_tokens) {
  const Settings config(folder + "/config.json");
  config.expect("model_type", "bert");
  config.expect("hidden_act", "gelu");
  config.expect("position_embedding_type", "absolute");
  const Settings rules(folder + "/tokenizer_config.json", /*is_needed=*/false);
  for (const char* rule : {"do_lower_case", "strip_accents", "tokenize_chinese_chars"}) {
    rules.expect(rule, true);
  }
  const examples::WordPiece tokenizer(examples::read_file(folder + "/vocab.txt"));
  const int64_t longest = longest_sentence(folder, config);

  const nn::StateDict weights =
      renamed(load_tensors(folder + "/model.safetensors"), config.size("num_hidden_layers"));
  Bert model(config);
  model.load_state_dict(weights);
  model.to(device);
  model.eval();

  const NoGradGuard no_grad;
  std::vector<Tensor> rows;
  for (const std::string& sentence : sentences) {
    const std::vector<int64_t> tokens = tokenizer.encode(sentence, longest);
    if (shows_tokens) {
      for (const int64_t token : tokens) std::printf("%s ", tokenizer.piece(token).c_str());
      std::printf("\n");
    }
    rows.push_back(model.forward(tensor(tokens).to(device)));
  }
  return stack(rows).cpu();
}

void print_similarities(const Tensor& embeddings, const std::vector<std::string>& sentences) {
  const Tensor cosines = embeddings.matmul(embeddings.t());
  std::printf("cosine similarity of each sentence with each:\n");
  for (int64_t i = 0; i < cosines.size(0); ++i) {
    for (const float cosine : cosines[i].to_vector<float>()) std::printf("%6.3f ", cosine);
    std::printf(" %s\n", sentences[i].c_str());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string folder, output, device = "cpu";
  bool shows_tokens = false;
  CLI::App app("Compares the meanings of sentences, with a pretrained BERT model.");
  app.footer(kHowToGetTheModel);
  app.add_option("FOLDER", folder, "The model's files; the sentences follow")->required();
  // A list option would take a sentence in square brackets for a list.
  app.prefix_command();
  app.add_option("--device", device, "cpu, cuda or cuda:INDEX")->type_name("NAME");
  app.add_option("--output", output, "A .npy or .safetensors file for the embeddings");
  app.add_flag("--tokens", shows_tokens, "Prints the pieces of each sentence");
  app.failure_message(CLI::FailureMessage::help);
  CLI11_PARSE(app, argc, argv);
  const std::vector<std::string> sentences = app.remaining();
  SPOOLGRAD_CHECK(!sentences.empty(), "give some sentences after the folder");
  SPOOLGRAD_CHECK(
      std::ranges::none_of(sentences, [](auto& text) { return text.starts_with("--"); }),
      "an option is unknown, or comes after a sentence (see --help)");

  const Tensor embeddings = embed(folder, sentences, Device(device), shows_tokens);
  print_similarities(embeddings, sentences);
  if (!output.empty()) save_tensors({{"embeddings", embeddings}}, output);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
