"""`fio-plot` and `bench-fio`: their flags and INI files, translated into fioscope's plans and charts."""
