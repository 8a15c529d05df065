#pragma once

/// An entry in a table of extensions: the result of the function `make`, which another file of the same namespace
/// defines. It declares the function too, so that an extension needs no header and takes one line of its table.
#define LISTED(Type, make) \
  [] {                     \
    extern Type make();    \
    return make();         \
  }()
