from training.learning import main

if __name__ == "__main__":
    main()
