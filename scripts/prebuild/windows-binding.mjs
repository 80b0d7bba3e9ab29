// An import library would tie the addon to a host called node.exe, and zig cannot delay-load. So a
// cross-built addon defines the import slots of Node-API itself, and fills them from its host.
import headers from 'node-api-headers';

/** The C source to link into a Windows addon in place of node.lib. */
export function windowsBinding(napiVersion) {
  const names = Object.values(headers.symbols[`v${napiVersion}`]).flat();
  return `#include <windows.h>

${names.map((name) => `FARPROC __imp_${name};`).join('\n')}

__attribute__((constructor)) static void bind_node_api(void) {
  /* A program that embeds Node as a library exports nothing itself. */
  HMODULE host = GetModuleHandleW(L"libnode.dll");
  if (!host) host = GetModuleHandleW(NULL);
${names.map((name) => `  __imp_${name} = GetProcAddress(host, "${name}");`).join('\n')}
}
`;
}
