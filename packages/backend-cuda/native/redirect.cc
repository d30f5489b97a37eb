// LD_PRELOAD would do this, but in every process, also those that never use CUDA, and not for `dlsym`.
#include "redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <vector>

namespace kernspan {
namespace {

using Address = ElfW(Addr);

struct Patch {
  std::string library;
  Address* word;
  Address value;
  int protection;
};

struct Target {
  Address function;
  Address replacement;
  ElfW(Sym) * symbol;
};

struct Search {
  std::vector<Target> targets;
  std::vector<Patch> patches;
};

Address pageOf(Address address) { return address & ~Address(sysconf(_SC_PAGESIZE) - 1); }

/** -1 for an address outside the object. */
int protectionOf(const dl_phdr_info& object, const void* pointer) {
  const auto address = reinterpret_cast<Address>(pointer);
  int protection = -1;
  for (const auto* segment = object.dlpi_phdr; segment < object.dlpi_phdr + object.dlpi_phnum; segment++) {
    const Address start = object.dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    if (segment->p_type == PT_GNU_RELRO && address >= pageOf(start) && address < pageOf(end))
      return PROT_READ;
    if (segment->p_type != PT_LOAD || address < start || address >= end) continue;
    protection =
        PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
  }
  return protection;
}

Address dynamicEntry(const dl_phdr_info& object, ElfW(Sxword) tag) {
  for (const auto* segment = object.dlpi_phdr; segment < object.dlpi_phdr + object.dlpi_phnum; segment++) {
    if (segment->p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment->p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag == tag) return entry->d_un.d_ptr;
    }
  }
  return 0;
}

/** Finds the slots in which the loader has already stored the function's address. */
void searchRelocations(const dl_phdr_info& object, ElfW(Sxword) tableTag, ElfW(Sxword) sizeTag,
                       Search& search) {
  Address table = dynamicEntry(object, tableTag);
  if (!table) return;
  // The loader makes these absolute, except where the dynamic section is read-only.
  if (table < object.dlpi_addr) table += object.dlpi_addr;
  const auto* relocation = reinterpret_cast<const ElfW(Rela)*>(table);
  for (const auto* end = relocation + dynamicEntry(object, sizeTag) / sizeof *relocation; relocation < end;
       relocation++) {
    if (ELF64_R_SYM(relocation->r_info) == 0 || relocation->r_offset % sizeof(Address) != 0) continue;
    auto* slot = reinterpret_cast<Address*>(object.dlpi_addr + relocation->r_offset);
    for (const Target& target : search.targets) {
      if (*slot != target.function) continue;
      search.patches.push_back({object.dlpi_name, slot, target.replacement, protectionOf(object, slot)});
    }
  }
}

int searchObject(dl_phdr_info* object, size_t, void* argument) {
  auto& search = *static_cast<Search*>(argument);
  const size_t before = search.patches.size();
  for (const Target& target : search.targets) {
    const int protection = protectionOf(*object, target.symbol);
    // Lookups to come add the library's base to this value.
    const Address value = target.replacement - object->dlpi_addr;
    if (protection >= 0)
      search.patches.push_back({object->dlpi_name, &target.symbol->st_value, value, protection});
  }
  // The library's calls to itself stay.
  if (search.patches.size() > before) return 0;
  searchRelocations(*object, DT_JMPREL, DT_PLTRELSZ, search);
  searchRelocations(*object, DT_RELA, DT_RELASZ, search);
  return 0;
}

void apply(const Patch& patch) {
  // Waits for a library that another thread is still loading, and keeps it loaded.
  if (!patch.library.empty() && !dlopen(patch.library.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return;
  void* page = reinterpret_cast<void*>(pageOf(reinterpret_cast<Address>(patch.word)));
  if (patch.protection < 0 || mprotect(page, 1, patch.protection | PROT_WRITE) != 0) return;
  __atomic_store_n(patch.word, patch.value, __ATOMIC_RELEASE);
  mprotect(page, 1, patch.protection);
}

}  // namespace

void redirect(const std::vector<Redirection>& redirections) {
  Search search;
  for (const auto [function, replacement] : redirections) {
    Target target{reinterpret_cast<Address>(function), reinterpret_cast<Address>(replacement), nullptr};
    Dl_info info;
    if (function && dladdr1(function, &info, reinterpret_cast<void**>(&target.symbol), RTLD_DL_SYMENT)) {
      search.targets.push_back(target);
    }
  }
  dl_iterate_phdr(searchObject, &search);
  for (const Patch& patch : search.patches) apply(patch);
}

}  // namespace kernspan
