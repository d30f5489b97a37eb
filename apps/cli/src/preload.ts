// `kernspan/register` for `--require`. It is CommonJS because that starts fastest, reaches every kind of worker,
// and leaves the way that Node loads the program alone.
import { boot } from './boot';

void boot(__dirname);
