// Writes a tape in Graphviz's language, with a cluster for each call of a module.

#include <spdlog/fmt/fmt.h>
#include <spoolgrad/autograd/tape.h>

#include <map>
#include <nlohmann/json.hpp>

#include "autograd/src/inspect/page/module_levels.h"
#include "core/src/output_file.h"

namespace spoolgrad {
namespace detail {
namespace {

/// Valid UTF-8 of a length that Graphviz can lay out.
std::string drawable(std::string text) {
  size_t most = 400;
  if (text.size() > most) {
    while (most > 0 && (text[most] & 0xc0) == 0x80) --most;
    text.replace(most, std::string::npos, "…");
  }
  using nlohmann::json;
  const std::string repaired = json(text).dump(-1, ' ', false, json::error_handler_t::replace);
  return json::parse(repaired).get<std::string>();
}

/// Text for the inside of a quoted label, where Graphviz gives a meaning to \ and to &.
std::string dot_text(const std::string& any) {
  const std::string text = drawable(any);
  std::string label;
  for (size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    if (byte == '\n') {
      label += "\\n";
    } else if (byte == '&') {
      label += "&amp;";
    } else if (static_cast<unsigned char>(byte) < ' ') {
      label += "\uFFFD";  // an SVG file cannot hold these, nor the next two
    } else if (text.compare(i, 3, "\xef\xbf\xbe") == 0 || text.compare(i, 3, "\xef\xbf\xbf") == 0) {
      label += "\uFFFD";
      i += 2;
    } else {
      if (byte == '"' || byte == '\\') label += '\\';
      label += byte;
    }
  }
  return label;
}

/// Such as "loss = pow(%3, 2)" over "%4  float32 [2, 3]".
std::string dot_node(const autograd::TapeEntry& entry) {
  const autograd::TapeOutput& first = entry.outputs.front();
  // Inside its module's cluster, a parameter needs only the rest of its name.
  const auto local = [prefix = entry.module + '.'](const std::string& name) {
    return name.substr(prefix.size() > 1 && name.starts_with(prefix) ? prefix.size() : 0);
  };
  std::string title = local(first.name);
  if (!entry.is_leaf) {
    title += (title.empty() ? "" : " = ") + entry.operation + "(";
    for (const autograd::TapeInput& input : entry.inputs) {
      title += (&input == entry.inputs.data() ? "" : ", ") + local(input.label);
    }
    title += ")";
  }
  std::string sizes;
  for (const int64_t size : first.sizes)
    sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  const size_t more = entry.outputs.size() - 1;
  return fmt::format("n{0} [label=\"{1}\\n%{0}  {2} [{3}]{4}\"{5}];", entry.index,
                     dot_text(title.empty() ? "leaf" : title), toString(first.dtype), sizes,
                     more > 0 ? fmt::format(" and {} more", more) : "",
                     entry.is_leaf ? ", fillcolor=\"#e8f6ee\", color=\"#6fb38d\"" : "");
}

std::string dot_edge(const autograd::TapeEntry& from, size_t output,
                     const autograd::TapeEntry& to) {
  std::string edge = fmt::format("  n{} -> n{}", from.index, to.index);
  if (from.outputs.size() > 1) edge += fmt::format(" [label={}]", output);
  // This leaves a row for a module's parameters, so that clusters stand under one another.
  if (!from.is_leaf && from.module != to.module) edge += " [minlen=2]";
  return edge + ";\n";
}

struct DotCluster {
  std::string label;
  std::vector<std::string> nodes = {};
  std::vector<size_t> inner = {};
};

/// The first is the whole graph.
std::vector<DotCluster> dot_clusters(const autograd::Tape& tape) {
  std::vector<DotCluster> clusters(1);
  std::map<std::pair<size_t, ModuleLevel>, size_t> known;  // by the cluster around, and the level
  const std::vector<ModuleLevels> levels = module_levels(tape);
  for (const autograd::TapeEntry& entry : tape) {
    size_t cluster = 0;
    for (const ModuleLevel& level : levels[entry.index]) {
      const auto [found, is_new] = known.try_emplace({cluster, level}, clusters.size());
      if (is_new) {
        clusters[cluster].inner.push_back(clusters.size());
        clusters.push_back({level.first});
      }
      cluster = found->second;
    }
    clusters[cluster].nodes.push_back(dot_node(entry));
  }
  return clusters;
}

void write_cluster(OutputFile& file, const std::vector<DotCluster>& clusters, size_t index,
                   const std::string& indent) {
  for (const std::string& node : clusters[index].nodes) file.write(indent + node + "\n");
  for (const size_t inner : clusters[index].inner) {
    file.write(fmt::format("{0}subgraph cluster_{1} {{\n{0}  label=\"{2}\";\n", indent, inner,
                           dot_text(clusters[inner].label)));
    write_cluster(file, clusters, inner, indent + "  ");
    file.write(indent + "}\n");
  }
}

}  // namespace
}  // namespace detail

void autograd::Tape::write_dot(const std::string& path) const {
  detail::OutputFile file("write_dot", path);
  file.write(R"(digraph tape {
  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color="#a9b2c3", ranksep=0.2];
  node [fontname=Helvetica, fontsize=11, shape=box, style="rounded,filled", fillcolor=white];
  edge [fontname=Helvetica, fontsize=9, color="#667085", arrowsize=0.7];
)");
  detail::write_cluster(file, detail::dot_clusters(*this), 0, "  ");
  for (const TapeEntry& entry : entries_) {
    for (const TapeInput& input : entry.inputs) {
      if (input.entry) file.write(detail::dot_edge(entries_[*input.entry], input.output, entry));
    }
  }
  file.write("}\n");
  file.commit();
}

}  // namespace spoolgrad
