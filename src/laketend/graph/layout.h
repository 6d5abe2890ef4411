#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace laketend {
class Store;
}

// Where an Omnigraph graph keeps its parts.
namespace laketend::graph {

constexpr std::string_view kFormat = "omnigraph";

constexpr std::string_view kManifestTable = "__manifest";
// Before stamp 4 the graph's commits have tables of their own.
constexpr std::string_view kCommitsTable = "_graph_commits.lance";
constexpr std::string_view kActorsTable = "_graph_commit_actors.lance";

bool is_graph(Store& store, const std::string& location);

// The root of the graph that a table, or a branch of it, belongs to. Follows links.
std::optional<std::string> enclosing_graph(Store& store, const std::string& location);

}  // namespace laketend::graph
