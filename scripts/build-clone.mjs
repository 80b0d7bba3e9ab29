// npm runs this when it installs in a fresh clone, or in the clone of a git URL. The hook is
// `preprepare`, because strict npm takes a `prepare` in a tarball for an install script.
import { buildJs, buildLocal } from './prebuild/local.mjs';

buildJs();
buildLocal();
