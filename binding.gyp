{
  "variables": {
    # CI sets PROCTABLE_WERROR=1. A user's newer compiler must not fail their install.
    "werror%": "<!(node -p \"process.env.PROCTABLE_WERROR || 0\")",
    "conditions": [
      ["OS=='win'", {"backend": "win32"}, "OS=='mac'", {"backend": "darwin"}, {"backend": "linux"}],
    ],
  },
  "target_defaults": {
    "include_dirs": ["native"],
    "cflags_cc!": ["-fno-exceptions"],
    "cflags_cc": ["-std=c++17", "-fexceptions", "-fvisibility=hidden", "-Wall", "-Wextra", "-Wshadow"],
    "xcode_settings": {
      "CLANG_CXX_LANGUAGE_STANDARD": "c++17",
      "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
      "GCC_SYMBOLS_PRIVATE_EXTERN": "YES",
      "MACOSX_DEPLOYMENT_TARGET": "11.0",
    },
    "msvs_settings": {"VCCLCompilerTool": {"ExceptionHandling": 1}},
    "conditions": [
      ["werror==1", {
        "cflags_cc": ["-Werror"],
        "xcode_settings": {"GCC_TREAT_WARNINGS_AS_ERRORS": "YES"},
      }],
    ],
  },
  "targets": [
    {
      "target_name": "proctable",
      "include_dirs": ["<!(node -p \"require('node-addon-api').include_dir\")"],
      "defines": [
        "NAPI_VERSION=8",
        "NAPI_CPP_EXCEPTIONS",
        "NODE_ADDON_API_DISABLE_DEPRECATED",
        # A Worker that is being terminated cannot take an exception; that must not abort the host.
        "NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS",
      ],
      "sources": [
        "native/addon.cc",
        "<!@(node native/list-sources.js glue <(backend))",
      ],
    },
  ],
}
