package kill

func ignoreSuspension() {}
