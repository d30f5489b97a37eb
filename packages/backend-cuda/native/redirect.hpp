#pragma once

#include <vector>

namespace kernspan {

struct Redirection {
  void* function;
  void* replacement;
};

/**
 * Sends the rest of the process's calls of a shared library's exported functions to replacements: those of
 * linked code, loaded now or later, and those through a later `dlsym`. A pointer that was already taken stays
 * as it is.
 */
void redirect(const std::vector<Redirection>& redirections);

}  // namespace kernspan
