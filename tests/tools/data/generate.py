"""Writes this folder's files with NumPy, so that the tests read and match what NumPy writes."""

import numpy as np

x = np.array([[1, 2, 3], [4, 5, 6]], np.float32)
n = np.int32(7)
np.save("x.npy", x)
np.save("n.npy", n)
np.save("x_doubled.npy", 2 * x)
np.save("fortran.npy", np.asfortranarray(np.arange(12, dtype=">i2").reshape(2, 3, 2)))
np.savez("positional.npz", x, n)
np.savez_compressed("named.npz", n=n, step=np.int64(1), x=x)
np.savez("unnamed.npz", second=x, first=n)
np.savez("numbered.npz", arg10=n, arg9=x)
np.savez("with_strings.npz", x=x, labels=np.array(["cat", "dog"]), n=n)
