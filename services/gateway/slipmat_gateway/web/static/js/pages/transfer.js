// /library/transfer

import "../transfer/libraries.js";
import "../transfer/uploads.js";
