#include "hlojit/tools/inspect/graph.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/text/attr_syntax.h"
#include "llvm/Support/JSON.h"

namespace hlojit {
namespace {

constexpr size_t kLongestLabelLine = 48;
constexpr size_t kLongestTooltip = 500;
constexpr int64_t kLongestConstant = 4;

// One line of plain text for a quoted string: no escape, entity or quote in it has any effect.
std::string Plain(absl::string_view text, size_t longest = kLongestLabelLine) {
  std::string line = absl::StrCat(text.substr(0, longest), text.size() > longest ? "..." : "");
  if (!llvm::json::isUTF8(line)) line = llvm::json::fixUTF8(line);
  for (char& c : line) c = absl::ascii_iscntrl(c) ? ' ' : c;
  return absl::StrReplaceAll(line, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

// Such as a reducer that only adds. A word in the caller's label says as much as a cluster would.
bool IsOneOp(const Instruction& caller, const Computation& callee) {
  return !caller.is(Opcode::kWhile) && !caller.is(Opcode::kConditional) &&
         callee.root()->shape().is_scalar() && callee.root()->callees().empty() &&
         callee.id_limit() == callee.parameters().size() + 1;
}

absl::string_view ColorOf(const Instruction& op) {
  if (op.is(Opcode::kParameter)) return "#ffe0b2";
  if (op.is(Opcode::kConstant) || op.is(Opcode::kIota)) return "#eeeeee";
  if (op.is(Opcode::kTuple) || op.is(Opcode::kGetTupleElement)) return "#ffffff";
  if (op.has(kElementwise)) return "#fff9c4";
  return op.has(kMovesData) ? "#c8e6c9" : "#d1c4e9";
}

std::string LabelOf(const Instruction& op) {
  std::string what(Name(op.opcode()));
  if (op.is(Opcode::kParameter)) {
    absl::StrAppend(&what, " ", op.attrs<ParameterAttrs>().number, ": ", op.name());
  } else if (op.literal() != nullptr && op.shape().is_array() &&
             op.shape().element_count() <= kLongestConstant) {
    absl::StrAppend(&what, " ", ToString(*op.literal()));
  }
  for (const Computation* callee : op.callees()) {
    if (IsOneOp(op, *callee)) absl::StrAppend(&what, " by ", Name(callee->root()->opcode()));
  }
  std::string fields;
  text::AppendFields(op.opcode(), op.attrs(), fields);
  std::string label = absl::StrCat(Plain(what), "\\n", Plain(op.shape().ToString()));
  // One field to a line; a slice's ranges stay together.
  for (absl::string_view field :
       absl::StrSplit(absl::StrReplaceAll(fields, {{", [", ",["}}), ", ", absl::SkipEmpty())) {
    absl::StrAppend(&label, "\\n", Plain(field));
  }
  return label;
}

class GraphWriter {
 public:
  std::string Write(const Module& module) && {
    RootNodeOf(*module.entry());
    // Drawing one computation may queue others.
    for (size_t i = 0; i < queue_.size(); ++i) {
      const Computation& computation = *queue_[i];
      const std::string root = RootNodeOf(computation);
      absl::StrAppend(&nodes_, "subgraph cluster_", root, " {\n  label=\"", i == 0 ? "ENTRY " : "",
                      Plain(computation.name()), "\"; color=\"#999999\";\n");
      Draw(computation, {}, root);
      nodes_ += "}\n";
    }
    return absl::StrCat(
        "digraph \"", Plain(module.config().name), "\" {\n",
        "graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, ",
        "compound=true, ranksep=0.3];\n",
        "node [fontname=Helvetica, fontsize=10, shape=box, style=\"filled,rounded\"];\n",
        "edge [fontname=Helvetica, fontsize=9, arrowsize=0.7];\n", nodes_, edges_, "}\n");
  }

 private:
  std::string NewNode() { return absl::StrCat("n", node_count_++); }

  std::string RootNodeOf(const Computation& computation) {
    const auto [root, is_new] = roots_.try_emplace(&computation);
    if (is_new) {
      root->second = NewNode();
      queue_.push_back(&computation);
    }
    return root->second;
  }

  // Draws the instructions, the root as `root_node`. The `arguments` of a fusion are nodes that
  // stand in for its parameters.
  void Draw(const Computation& computation, const std::vector<std::string>& arguments,
            const std::string& root_node) {
    std::vector<std::string> nodes(computation.id_limit());
    for (size_t i = 0; i < arguments.size(); ++i) {
      nodes[computation.parameter(i)->id()] = arguments[i];
    }
    for (const Instruction* op : computation.PostOrder()) {
      std::string& node = nodes[op->id()];
      const bool is_root = op == computation.root();
      if (!node.empty() && !is_root) continue;
      std::vector<std::string> inputs;
      if (!node.empty()) inputs.push_back(node);
      for (const Instruction* operand : op->operands()) inputs.push_back(nodes[operand->id()]);
      node = is_root ? root_node : NewNode();
      op->is(Opcode::kFusion) ? DrawFusion(*op, inputs, node) : DrawNode(*op, inputs, node);
    }
  }

  void DrawFusion(const Instruction& fusion, const std::vector<std::string>& inputs,
                  const std::string& node) {
    absl::StrAppend(&nodes_, "subgraph cluster_", NewNode(), " {\n  label=\"",
                    Plain(fusion.callee()->name()),
                    "\"; style=\"filled,rounded\"; fillcolor=\"#2266cc18\"; color=\"#2266cc\";\n");
    Draw(*fusion.callee(), inputs, node);
    nodes_ += "}\n";
  }

  void DrawNode(const Instruction& op, const std::vector<std::string>& inputs,
                const std::string& node) {
    const std::string line = ToString(op, {.max_constant_elements = kLongestConstant});
    absl::StrAppend(&nodes_, "  ", node, " [label=\"", LabelOf(op), "\", tooltip=\"",
                    Plain(line, kLongestTooltip), "\", fillcolor=\"", ColorOf(op), "\"",
                    &op == op.parent().root() ? ", penwidth=2" : "", "];\n");
    const bool numbered = inputs.size() > 1 && !op.has(kCommutative);
    for (size_t i = 0; i < inputs.size(); ++i) {
      absl::StrAppend(&edges_, inputs[i], " -> ", node,
                      numbered ? absl::StrCat(" [label=\" ", i, "\"]") : "", ";\n");
    }
    const text::CalleeKeys keys = text::CalleeKeysOf(op.opcode());
    for (size_t i = 0; i < op.callees().size(); ++i) {
      if (IsOneOp(op, *op.callee(i))) continue;
      const std::string root = RootNodeOf(*op.callee(i));
      absl::StrAppend(&edges_, root, " -> ", node, " [style=dashed, ltail=cluster_", root,
                      ", label=\" ", keys.list.empty() ? keys.each[i] : absl::StrCat("callee ", i),
                      "\"];\n");
    }
  }

  std::vector<const Computation*> queue_;
  absl::flat_hash_map<const Computation*, std::string> roots_;
  int64_t node_count_ = 0;
  std::string nodes_;
  std::string edges_;  // Outside all clusters, since naming a node inside one would move it there.
};

}  // namespace

std::string ToGraphviz(const Module& module) { return GraphWriter().Write(module); }

}  // namespace hlojit
