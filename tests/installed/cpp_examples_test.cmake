build(examples/cpp_host cpp_host)
expect(0 "y = 321.5, 653.5\n" ${work}/cpp_host/cpp_host)

build(examples/builder builder)
expect(0 "divide.*roots = 1.41421, 3, 10\n" ${work}/builder/builder)
