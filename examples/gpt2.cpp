// Continues a text with a GPT-2 that was trained in Python, and fine-tunes it with LoRA.
// gpt2_model.h has the model, and byte_pairs.h the tokenizer.

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "byte_pairs.h"
#include "common/files.h"
#include "common/training.h"
#include "gpt2_model.h"
#include "settings.h"

using namespace spoolgrad;
using examples::BytePairs;
using examples::Settings;
using nlohmann::json;

namespace {

constexpr const char* kHowToGetTheModel = R"(To get the model (355 MB):
  pip install huggingface_hub
  hf download distilbert/distilgpt2 --local-dir distilgpt2 \
    config.json model.safetensors merges.txt vocab.json
Then:
  gpt2 distilgpt2 --prompt "The river was" --temperature 0.8
  gpt2 distilgpt2 --train book.txt --save tuned
  gpt2 distilgpt2 --prompt "The river was" --adapter tuned)";

constexpr int64_t kTopK = 50;  // a token is drawn from this many of the likeliest
constexpr int64_t kWindow = 128, kBatchSize = 4;
constexpr int64_t kRank = 8, kAlpha = 16;

// An adapter is a folder as Python's PEFT writes it.
const std::string kAdapterConfig = "/adapter_config.json";
const std::string kAdapterWeights = "/adapter_model.safetensors";
const std::string kAdapterPrefix = "base_model.model.transformer.";

struct {
  std::string folder, prompt, adapter, train, save, logits;
  int64_t length = 50, steps = 100;
  double temperature = 0, rate = 1e-3;
  bool shows_tokens = false;
} options;

gpt2::Config read_config(const std::string& folder) {
  Settings(folder + "/tokenizer_config.json", /*is_needed=*/false)
      .expect("add_prefix_space", false);
  const Settings file(folder + "/config.json");
  file.expect("model_type", "gpt2");
  file.expect("activation_function", "gelu_new");
  file.expect("tie_word_embeddings", true);
  file.expect("scale_attn_weights", true);
  file.expect("scale_attn_by_inverse_layer_idx", false);
  const int64_t width = file.size("n_embd"), heads = file.size("n_head");
  SPOOLGRAD_CHECK(width % heads == 0, file.path(), ": 'n_head' does not divide 'n_embd'");
  return {.vocabulary = file.size("vocab_size"),
          .context = file.size("n_positions"),
          .width = width,
          .hidden = file.has("n_inner") ? file.size("n_inner") : 4 * width,
          .heads = heads,
          .layers = file.size("n_layer", /*most=*/1000),
          .eps = file.number("layer_norm_epsilon")};
}

/// A load that is not strict returns the keys that it has skipped, and none of these may be left.
void check_fits(const std::string& path, const nn::IncompatibleKeys& skipped) {
  for (const auto& keys : {skipped.missing_keys, skipped.misshapen_keys, skipped.unexpected_keys}) {
    SPOOLGRAD_CHECK(keys.empty(), path, " and the model differ in '", keys[0],
                    "'; check that the weights and the JSON files belong together");
  }
}

gpt2::Model load_model(const gpt2::Config& config, const std::string& path) {
  gpt2::Model model = nn::utils::skip_init<gpt2::Model>(config);
  nn::StateDict state = load_tensors(path);
  const char* prefix = state.contains("transformer.wte.weight") ? "transformer." : "";
  auto skipped =
      model->load_state_dict(std::move(state), LoadOptions().strip_prefix(prefix).strict(false));
  // Older files also hold the attention masks, and the embeddings a second time.
  std::erase_if(skipped.unexpected_keys, [](const std::string& key) {
    return key.ends_with(".attn.bias") || key.ends_with(".masked_bias") || key == "lm_head.weight";
  });
  check_fits(path, skipped);
  model->requires_grad_(false);
  return model;
}

/// Gives LoRA's matrices to the projections that have one of the names in `targets`.
void add_lora(const gpt2::Model& model, int64_t rank, double alpha, const json& targets) {
  for (const auto& item : model->named_modules()) {
    auto* projection = item.value()->as<gpt2::Projection>();
    const auto is_its_name = [&](const json& target) {
      return (".transformer." + item.key()).ends_with(str(".", target.get<std::string>()));
    };
    if (projection && std::ranges::any_of(targets, is_its_name)) projection->add_lora(rank, alpha);
  }
}

/// LoRA's matrices, which are all that is not frozen, under PEFT's names.
nn::StateDict lora_weights(const gpt2::Model& model) {
  nn::StateDict weights;
  for (const auto& item : model->named_parameters()) {
    if (item->requires_grad()) weights.insert(kAdapterPrefix + item.key(), *item);
  }
  return weights;
}

/// Adds an adapter that changes nothing yet, and returns its settings.
json new_adapter(const gpt2::Model& model) {
  const json targets = json::array({"c_attn"});
  add_lora(model, kRank, kAlpha, targets);
  return {{"peft_type", "LORA"},  {"task_type", "CAUSAL_LM"}, {"r", kRank},
          {"lora_alpha", kAlpha}, {"fan_in_fan_out", true},   {"target_modules", targets}};
}

/// Adds the adapter in `folder`, and returns its settings.
json load_adapter(const gpt2::Model& model, const std::string& folder) {
  const Settings file(folder + kAdapterConfig);
  file.expect("peft_type", "LORA");
  for (const char* key : {"use_dora", "use_rslora"}) file.expect(key, false);
  for (const char* key : {"rank_pattern", "alpha_pattern"}) file.expect(key, json::object());
  for (const char* key : {"modules_to_save", "layer_replication", "alora_invocation_tokens"}) {
    file.expect(key, nullptr);
  }
  // The other ways to start an adapter change the model's own weights too.
  const json start = file.values().value("init_lora_weights", json(true));
  if (start != false && start != "gaussian") file.expect("init_lora_weights", true);
  const json targets = file.values().value("target_modules", json());
  SPOOLGRAD_CHECK(targets.is_array() && std::ranges::all_of(targets, &json::is_string), file.path(),
                  " has no list of names for 'target_modules'");
  add_lora(model, file.size("r", /*most=*/4096), file.number("lora_alpha"), targets);

  const std::string path = folder + kAdapterWeights;
  auto skipped = load(model, path, LoadOptions().strip_prefix(kAdapterPrefix).strict(false));
  std::erase_if(skipped.missing_keys, [](auto& key) { return key.find("lora_") == key.npos; });
  check_fits(path, skipped);
  return file.values();
}

std::vector<int64_t> encode(const BytePairs& tokenizer, const std::string& text) {
  std::vector<int64_t> tokens = tokenizer.encode(text);
  if (options.shows_tokens) std::cout << "tokens: " << json(tokens) << '\n';
  return tokens;
}

/// Teaches the adapter to predict each token of a text from those before it.
void fine_tune(const gpt2::Model& model, const Tensor& tokens) {
  const int64_t pairs = tokens.numel() - 1;
  // The last window overlaps the one before it, so that no token is left out.
  const int64_t length = std::min({kWindow, model->config.context, pairs});
  const Tensor starts = arange(0, pairs, length, tokens.options()).clamp_max(pairs - length);
  const Tensor places = starts.unsqueeze(1) + arange(length, tokens.options());
  const auto batches = data::batches(tokens.take(places), tokens.take(places + 1), kBatchSize);

  optim::Adam optimizer(lora_weights(model).values(), options.rate);
  for (int64_t step = 0; step < options.steps;) {
    for (auto [x, next] : batches) {
      optimizer.zero_grad();
      const Tensor loss =
          nn::functional::cross_entropy(model->logits(model(x)).flatten(0, 1), next.flatten());
      SPOOLGRAD_CHECK(std::isfinite(loss.item<double>()), "the training diverged; lower --lr");
      loss.backward();
      optimizer.step();
      std::cout << "step " << ++step << ": loss " << std::fixed << loss.item<double>() << std::endl;
      if (step == options.steps) break;
    }
  }
}

int64_t choose(const Tensor& logits) {
  SPOOLGRAD_CHECK(logits.isfinite().all().item<bool>(), "the weights give NaN or infinity");
  if (options.temperature == 0) return logits.argmax().item<int64_t>();
  const auto [best, tokens] = logits.topk(std::min(kTopK, logits.size(0)));
  const Tensor chances = (best.to(kDouble) / options.temperature).softmax(0);
  return tokens.take(chances.multinomial(1)).item<int64_t>();
}

/// Prints the prompt, and what follows it as that comes.
void generate(const gpt2::Model& model, const BytePairs& tokenizer, std::vector<int64_t> tokens,
              Device device) {
  const int64_t context = model->config.context;
  if (tokens.empty()) tokens.push_back(tokenizer.end_of_text());  // as before any document
  if (std::ssize(tokens) > context) {
    std::cerr << "note: the prompt has " << tokens.size() << " tokens and the model sees at most "
              << context << ", so only its end counts\n";
  }

  const NoGradGuard no_grad;
  gpt2::Cache cache(model->config, device);
  std::vector<Tensor> all_logits;
  std::string unprinted = options.prompt;
  for (int64_t i = 0; i < options.length; ++i) {
    // Keys and values depend on the position, so a full cache cannot slide: start again with half.
    if (std::ssize(tokens) > context) {
      tokens.erase(tokens.begin(), tokens.end() - (context + 1) / 2);
      cache.length = 0;
    }
    const Tensor fresh = tensor(tokens).slice(0, cache.length).to(device);
    const Tensor logits = model->logits(model(fresh.unsqueeze(0), &cache)[0][-1]).cpu();
    if (!options.logits.empty()) all_logits.push_back(logits);
    tokens.push_back(choose(logits));
    if (tokens.back() == tokenizer.end_of_text()) break;
    unprinted += tokenizer.bytes(tokens.back());
    std::cout << BytePairs::take_text(unprinted, /*more_follows=*/true) << std::flush;
  }
  std::cout << BytePairs::take_text(unprinted, /*more_follows=*/false) << '\n';
  if (!options.logits.empty()) save_tensors({{"logits", stack(all_logits)}}, options.logits);
}

void run(const examples::Flags& flags) {
  SPOOLGRAD_CHECK(!options.folder.empty(), "give the model's folder. ", kHowToGetTheModel);
  SPOOLGRAD_CHECK(options.temperature >= 0, "--temperature must be 0 or more");
  SPOOLGRAD_CHECK(options.length > 0, "--length must be 1 or more");
  SPOOLGRAD_CHECK(options.train.empty() == options.save.empty(), "--train and --save go together");
  const bool trains = !options.train.empty();
  SPOOLGRAD_CHECK(
      !trains || !std::filesystem::exists(examples::to_path(options.save + kAdapterWeights)),
      "--save: ", options.save, " has an adapter already; choose another folder");
  examples::check_folder_of("--logits", options.logits);
  if (flags.quick) options.steps = std::min<int64_t>(options.steps, 3);
  if (flags.quick) options.length = std::min<int64_t>(options.length, 10);

  const gpt2::Config config = read_config(options.folder);
  const BytePairs tokenizer(options.folder, config.vocabulary);
  const std::vector<int64_t> prompt = encode(tokenizer, options.prompt);
  const gpt2::Model model = load_model(config, options.folder + "/model.safetensors");
  json adapter;
  if (!options.adapter.empty()) {
    adapter = load_adapter(model, options.adapter);
  } else if (trains) {
    adapter = new_adapter(model);
  }
  model->to(flags.device);

  if (trains) {
    const std::vector<int64_t> text = encode(tokenizer, examples::read_text(options.train));
    SPOOLGRAD_CHECK(text.size() > 1, options.train, " is too short to learn from");
    // A folder that cannot be written is better found before the training than after.
    std::filesystem::create_directories(examples::to_path(options.save));
    examples::write_file(options.save + kAdapterConfig, adapter.dump(2) + "\n");
    fine_tune(model, tensor(text).to(flags.device));
    save_tensors(lora_weights(model), options.save + kAdapterWeights);
  }
  generate(model, tokenizer, prompt, flags.device);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(
      argc, argv, str("Continues a text with GPT-2, and fine-tunes it.\n\n", kHowToGetTheModel),
      {.epochs = 0, .logs = false}, run,
      {{"FOLDER", "The model's files", &options.folder},
       {"--prompt", "The text to continue", &options.prompt},
       {"--length", "The most tokens to add to it", &options.length},
       {"--temperature", "0 takes the likeliest token; more draws one", &options.temperature},
       {"--adapter", "A folder with a LoRA adapter to use, or to train further", &options.adapter},
       {"--train", "A UTF-8 file to fine-tune on first", &options.train},
       {"--save", "The folder for the adapter that --train makes", &options.save},
       {"--steps", "The steps of --train", &options.steps},
       {"--lr", "The learning rate of --train", &options.rate},
       {"--tokens", "Prints the tokens of the prompt and the file", &options.shows_tokens},
       {"--logits", "A .npy file for the scores that each token was chosen by", &options.logits}});
}
