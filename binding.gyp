{
  "variables": {
    # CI sets PROCTABLE_WERROR=1. A user's newer compiler must not fail their install.
    "werror%": "<!(node -p \"process.env.PROCTABLE_WERROR || 0\")",
    # A cross build sets `backend` and `addon_ldflags`: gyp's OS is always the one that it runs on.
    "addon_ldflags%": "",
    "conditions": [
      ["OS=='win'", {"backend%": "win32"}, "OS=='mac'", {"backend%": "darwin"}, {"backend%": "linux"}],
    ],
  },
  "target_defaults": {
    "include_dirs": ["native"],
    "sources": ["<!@(node native/list-sources.js <(backend))"],
    # Node asks for this on ppc64, where only GCC knows it, and only a huge program needs it.
    "cflags!": ["-mminimal-toc"],
    "cflags_cc!": ["-fno-exceptions"],
    "cflags_cc": [
      "-std=c++17", "-fexceptions", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections",
      "-Wall", "-Wextra", "-Wshadow",
    ],
    # Exported symbols would keep dead code alive.
    "ldflags!": ["-rdynamic"],
    "ldflags": ["-Wl,--gc-sections"],
    # Node's common.gypi is merged over this section, and its single values win: among them,
    # exceptions off for Xcode and MSVC. Target conditions are applied after it.
    "target_conditions": [
      ["OS=='mac'", {
        "xcode_settings": {
          "CLANG_CXX_LANGUAGE_STANDARD": "c++17",
          "DEAD_CODE_STRIPPING": "YES",
          "GCC_ENABLE_CPP_EXCEPTIONS": "YES",
          "GCC_SYMBOLS_PRIVATE_EXTERN": "YES",
          "MACOSX_DEPLOYMENT_TARGET": "11.0",
        },
      }],
      ["OS=='win'", {
        "msvs_settings": {"VCCLCompilerTool": {"ExceptionHandling": 1, "AdditionalOptions": ["/utf-8"]}},
      }],
    ],
    "conditions": [
      ["backend=='win32'", {
        # Node's own settings give MSVC's library a std::exception that does not own its message.
        "defines!": ["_HAS_EXCEPTIONS=0"],
      }, {
        "sources": ["<!@(node native/list-sources.js posix)"],
      }],
      ["werror==1", {
        "cflags_cc": ["-Werror"],
        "xcode_settings": {"GCC_TREAT_WARNINGS_AS_ERRORS": "YES"},
      }],
    ],
  },
  "targets": [
    {
      # node-gyp adds a delay-load hook on Windows, so the host need not be called node.exe.
      "target_name": "proctable",
      "variables": {
        "napi_dir": "<!(node -p \"require('node-addon-api').include_dir\")",
        "package_version": "<!(node -p \"require('./package.json').version\")",
      },
      "include_dirs": ["<(napi_dir)"],
      # As a system folder it is spared our warnings, which it does not pass. make runs in build/.
      "cflags_cc": ["-isystem../<(napi_dir)"],
      "defines": [
        "PROCTABLE_VERSION=<(package_version)",
        "NAPI_VERSION=8",
        "NAPI_CPP_EXCEPTIONS",
        "NODE_ADDON_API_DISABLE_DEPRECATED",
        # A Worker that is being terminated cannot take an exception; that must not abort the host.
        "NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS",
      ],
      "sources": ["native/addon.cc", "<!@(node native/list-sources.js glue)"],
      "ldflags": ["<@(addon_ldflags)"],
      "conditions": [
        # Node unloads an addon when the Worker that loaded it ends, but our exit and signal
        # handlers must stay mapped.
        ["backend=='linux'", {"ldflags": ["-Wl,-z,nodelete"]}],
      ],
    },
  ],
  "conditions": [
    ["backend!='win32'", {
      "targets": [
        {
          "target_name": "proctable-keeper",
          "type": "executable",
          "sources": ["<!@(node native/list-sources.js keeper)"],
          # It uses none of these, and to compile them again would slow every build.
          "sources/": [[
            "exclude",
            "(adoption|exit_queue|file_[a-z]+|files|inheritance|interrupts|kin|listeners|pcb_list|sampler|search|senders|socket_(list|parse)|streams)[.]cc$",
          ]],
          # There is one for each command, and it spends its time in the kernel, so size matters most.
          "cflags_cc": ["-Os"],
          "conditions": [
            ["OS=='linux' and backend=='linux'", {
              # Loading libstdc++ would cost more time and memory than all the rest of the keeper.
              # Some distributions package the static library apart, so it may be missing.
              "variables": {
                "libstdcxx": "<!(${CXX:-g++} -print-file-name=libstdc++.a 2>&1 | grep ^/ || true)",
              },
              "conditions": [
                ["libstdcxx!=''", {"ldflags": ["-static-libstdc++", "-static-libgcc"]}],
              ],
              # With every symbol bound at the start, a fork need not page in the dynamic linker.
              "ldflags": ["-Wl,--as-needed", "-Wl,-z,now"],
            }],
          ],
        },
      ],
    }, {
      "targets": [
        {
          "target_name": "proctable-helper",
          "type": "executable",
          "win_delay_load_hook": "false",
          "sources": ["<!@(node native/list-sources.js helper)"],
          "sources/": [
            ["exclude", "win32/"],
            ["include", "win32/(console|ntdll|parameters|parse|process_handle)[.]cc$"],
          ],
          # For wmain(), which MSVC finds by itself.
          "ldflags": ["-municode"],
        },
      ],
    }],
  ],
}
