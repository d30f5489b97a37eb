// The interposer as one translation unit, for the same reason as the engine.
#include "../engine/all.cc"
#include "interposer.cc"
#include "tracer.cc"
