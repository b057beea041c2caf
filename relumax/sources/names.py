from relumax.core.notation import bare as bare
