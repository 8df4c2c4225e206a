// C++ names, with an overload.
namespace shop
{
struct Cart {
	volatile long total;
	__attribute__((noipa)) void add(int price);
	__attribute__((noipa)) void add(double price);
};

void Cart::add(int price)
{
	total = total + price;
}

void Cart::add(double price)
{
	total = total + static_cast<long>(price);
}

template <typename Price> __attribute__((noipa)) void fill(Cart &cart, int items)
{
	while (items--)
		cart.add(Price(1));
}
} // namespace shop

int main()
{
	shop::Cart cart = {};

	shop::fill<int>(cart, 30);
	shop::fill<double>(cart, 7);
	return 0;
}
